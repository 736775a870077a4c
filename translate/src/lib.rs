//! Translates MACRO-32 to C in three stages. It runs nothing and starts no process.
