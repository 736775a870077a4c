//! The `layout` and `check` commands, run as users run them.

mod assembling;
mod bad_input;
mod compilers;
mod configuration;
mod discovery;
mod faults;
mod honest_ports;
mod support;
mod translations;
mod unpaired;
