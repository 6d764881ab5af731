//! The commands, sockets, queries, configuration and access control, used as they are meant to be.

mod a_call_over_a_socket;
