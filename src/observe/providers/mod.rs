//! One file for each kind of provider: how to parse it into a `SecretProvider`, and how its controller behaves.

pub mod akv2k8s;
pub mod csi;
pub mod external_secrets;
