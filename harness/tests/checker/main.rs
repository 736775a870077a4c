//! The `layout` and `check` commands, run as users run them.

mod assembling;
mod bad_input;
mod behaviour;
mod cache;
mod compilers;
mod configuration;
mod discovery;
mod faults;
mod honest_ports;
mod honesty;
mod idioms;
mod library;
mod misbehaving;
mod objects;
mod pairs;
mod programs;
mod projects;
mod random_layouts;
mod reports;
mod rules;
mod running;
mod shards;
mod support;
mod translating;
mod translations;
mod unpaired;
