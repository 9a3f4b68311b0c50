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
