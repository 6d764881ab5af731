//! The commands, sockets, queries, configuration and access control, used as they are meant to be.

mod a_call_over_a_socket;
mod access;
mod bad_requests;
mod bench;
mod compressed_audio;
mod configuration;
mod corrections;
mod encodings;
mod flush;
mod getting_ready;
mod leakage;
mod listing_streams;
mod many_files;
mod on_a_gpu;
mod run_and_send;
mod separate_channels;
mod uploads;
