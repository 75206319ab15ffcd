version: 1
name: Shop helpdesk
agent:
  instructions: |
    You log and look up equipment problems for the staff of a shop.
    Log a ticket as normal, unless the user says that it is urgent.
    Look tickets up, and never guess.
roles:
  staff:
    user: {email: dana@example.com}
  technician:
    user: {email: theo@example.com}
tools:
  open_ticket:
    description: Log a problem.
    parameters:
      problem: string
      priority: {enum: [normal, urgent], default: normal}
    sql: |
      insert into tickets (problem, priority, reporter_email) values (:problem, :priority, :me.email)
      returning id, problem, priority
  list_tickets:
    description: List the tickets.
    sql: select id, problem, priority, status from tickets order by id
  close_ticket:
    description: Close a ticket.
    parameters: {id: integer}
    sql: update tickets set status = 'closed' where id = :id returning id, status
  set_priority:
    description: Change a ticket's priority.
    roles: [technician]
    parameters:
      id: integer
      priority: {enum: [normal, urgent]}
    sql: update tickets set priority = :priority where id = :id returning id, priority
