//! What an object waits for, and the waves of a deletion.
