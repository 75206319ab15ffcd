version: 1
name: New app
roles:
  member:
    user: {email: dana@example.com}
