//! The pure core: values in, events out. It knows no socket, thread, clock or GPU.
