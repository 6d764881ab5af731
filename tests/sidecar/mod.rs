//! Words, names, voices and other people's clients.
