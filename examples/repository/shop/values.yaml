# If empty, a password is generated.
password: ""
