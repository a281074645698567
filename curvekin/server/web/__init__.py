"""HTTP layer: routes, authentication, request validation and security headers."""
