//! Who claims an object.

mod keeper;
mod marks;
mod owner;

pub use keeper::keeper;
pub use owner::Owner;
