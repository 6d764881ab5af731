//! Overload, bad input, dropped sockets, crashes and proxies.
