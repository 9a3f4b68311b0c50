//! Predictions for random clusters, compared with real cold starts.
