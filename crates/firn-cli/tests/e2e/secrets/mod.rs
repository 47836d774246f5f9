//! Credentials that programs use and never hold, with real clients. Every server is started here,
//! on loopback, and every secret is a dummy.

mod algebra;
mod clients;
mod git_login;
mod keepers;
mod leaks;
mod nested;
mod release;
mod routes;
mod service;
mod signing;
mod ssh;
mod steps;
mod streams;
