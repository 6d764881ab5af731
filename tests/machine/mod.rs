//! Sound devices, systemd and the package.
