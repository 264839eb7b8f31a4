//! Rules about workloads: opting in, the inputs that they read, and their pods.

pub mod consumers;
pub mod csi_mounts;
pub mod freshness;
pub mod inputs;
pub mod manual_restart;
pub mod opt_in;
pub mod pattern;
pub mod reloader;
pub mod resolve;
pub mod rollout;
pub mod shared_password;
pub mod stale_inputs;
pub mod surge;
pub mod values;
