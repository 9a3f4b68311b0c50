//! Who answers a runtime hook.
