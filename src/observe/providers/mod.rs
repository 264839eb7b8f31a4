//! One module per secret provider: how to parse its objects into a `SecretProvider`, and how its controller behaves.

pub mod akv2k8s;
pub mod cert_manager;
pub mod csi;
pub mod external_secrets;
pub mod reflector;
pub mod sealed_secrets;
pub mod vault_entries;
pub mod vault_operator;
