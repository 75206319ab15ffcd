version: 1
name: Tickets
cases:
  - name: Logs a problem
    role: staff
    say: The stockroom light is out. Please log it.
    expect:
      - query: {sql: select reporter_email from tickets, equals: dana@example.com}
  - name: Closes a ticket
    role: technician
    say: The stockroom light works again. Close ticket 1.
    expect:
      - query: {sql: select status from tickets where id = 1, equals: closed}
