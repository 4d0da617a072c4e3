//! Counting and tracking, against brute force from the definition.

mod counting;
mod definition;
mod routes;
mod tracking;
