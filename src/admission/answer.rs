//! Whom the API server names in the message of a refusal.

pub fn names_a_webhook(message: &str) -> bool {
    message.contains("webhook \"")
}

pub fn names_webhook(message: &str, name: &str) -> bool {
    message.contains(&format!("webhook \"{name}\""))
}

pub fn names_a_policy(message: &str) -> bool {
    message.contains("ValidatingAdmissionPolicy '")
}

pub fn names_policy(message: &str, name: &str) -> bool {
    message.contains(&format!("ValidatingAdmissionPolicy '{name}'"))
}

pub fn names_binding(message: &str, name: &str) -> bool {
    message.contains(&format!("binding '{name}'"))
}

/// The webhook that answered with a denial, as opposed to one that could not be called.
pub fn denying_webhook(message: &str) -> Option<&str> {
    Some(message.split_once("admission webhook \"")?.1.split_once("\" denied")?.0)
}

/// Whether the webhook could not be called, as opposed to having answered with a denial.
pub fn failed_to_call(message: &str, name: &str) -> bool {
    message.contains(&format!("failed calling webhook \"{name}\""))
}
