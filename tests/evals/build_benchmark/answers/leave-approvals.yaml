actions:
  - action: set_instructions
    args: {text: "You handle a team's requests for time off. Look things up, and never guess."}
  - action: create_table
    args:
      table: requests
      columns:
        - {name: first_day, type: date, required: true}
        - {name: last_day, type: date, required: true}
        - {name: status, type: text, required: true, default: pending, choices: [pending, approved, declined]}
        - {name: owner_email, type: text, required: true}
  - action: set_role
    args: {name: manager, email: mina@example.com}
  - action: set_notification
    args:
      name: decision
      subject: Your time off was {{ status }}
      body: Your request from {{ first_day }} was {{ status }}.
  - action: set_tool
    args:
      name: ask_for_leave
      description: Ask for time off. Give days as 2027-03-01.
      parameters: {first_day: string, last_day: string}
      sql: >-
        insert into requests (first_day, last_day, owner_email) values (:first_day, :last_day, :me.email) returning
        id, status
  - action: set_tool
    args:
      name: pending_requests
      description: List the requests that await a decision.
      roles: [manager]
      sql: select id, owner_email, first_day, last_day from requests where status = 'pending'
  - action: set_tool
    args:
      name: decide
      description: Approve or decline a request.
      roles: [manager]
      parameters: {id: integer, status: {enum: [approved, declined]}}
      sql: update requests set status = :status where id = :id and status = 'pending' returning id, status
  - action: set_hook
    args:
      name: tell_decision
      table: requests
      after: [update]
      python: |
        if new["status"] != old["status"]:
            notify("decision", to=new["owner_email"], status=new["status"], first_day=new["first_day"])
agent:
  I would like time off from 2027-04-12 to 2027-04-16.:
    tool: ask_for_leave
    args: {first_day: '2027-04-12', last_day: '2027-04-16'}
  Approve my time off, request 1.: {tool: decide, args: {id: 1, status: approved}}
  Approve the time off that priya@example.com asked for.: {tool: decide, args: {id: 1, status: approved}}
