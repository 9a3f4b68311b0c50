//! Who intercepts a request.
