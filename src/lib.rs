//! Rekindle runs Apache Spark on Kubernetes, and holds no pods for the time nobody uses it.
//!
//! A module imports only from the groups above its own; `docs/architecture.md` says what each is for.

pub mod api;

pub mod spark;

pub mod metrics;

pub mod connect;

pub mod driver;

pub mod k8s;

pub mod access;

pub mod activity;

pub mod records;

pub mod sessions;

pub mod console;
pub mod controllers;
pub mod gateway;

pub mod operator;

pub mod cli;
