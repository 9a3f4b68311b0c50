//! ExtensionConfigs, hooks and probes.
