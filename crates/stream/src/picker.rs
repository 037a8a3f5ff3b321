//! The sensor's side: picks from a waveform.
