//! Secret providers: akv2k8s, External Secrets and the Secrets Store CSI driver.

mod findings;
mod real_csi;
