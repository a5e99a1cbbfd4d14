"""Sign-in through an OpenID Connect issuer, for users who already exist."""
