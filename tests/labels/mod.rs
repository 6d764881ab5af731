//! Who speaks when, in the situations where diarization tends to go wrong.
