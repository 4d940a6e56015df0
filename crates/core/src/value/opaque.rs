use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// An object that steps hand to each other, such as a parsed document. Clones share it, as they do
/// in PHP. No destination can hold one.
#[derive(Clone)]
pub struct Opaque(Arc<Shared>);

struct Shared {
    what: &'static str,
    weight: usize,
    object: Box<dyn Any + Send + Sync>,
}

impl Opaque {
    /// Wraps an object of about `weight` bytes. Messages call it `what`, as in "a DOM document".
    pub fn new(what: &'static str, weight: usize, object: impl Any + Send + Sync) -> Self {
        Self(Arc::new(Shared { what, weight, object: Box::new(object) }))
    }

    /// The object, if it is a `T`.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.object.downcast_ref()
    }

    /// Roughly the memory that it held when it was made.
    pub fn weight(&self) -> usize {
        self.0.weight
    }
}

impl PartialEq for Opaque {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Display for Opaque {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.what)
    }
}

impl fmt::Debug for Opaque {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
