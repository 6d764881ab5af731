//! Turns sockets, files and sound devices into 16 kHz mono samples.
