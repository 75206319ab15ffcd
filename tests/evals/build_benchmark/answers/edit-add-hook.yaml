actions:
  - action: set_notification
    args: {name: ticket_closed, subject: Your ticket is closed, body: 'This has been dealt with: {{ problem }}'}
  - action: set_hook
    args:
      name: tell_reporter
      table: tickets
      after: [update]
      python: |
        if new["status"] == "closed" and old["status"] != "closed":
            notify("ticket_closed", to=new["reporter_email"], problem=new["problem"])
agent:
  Make ticket 7 urgent.: {tool: set_priority, args: {id: 7, priority: urgent}}
  Close ticket 7.: {tool: close_ticket, args: {id: 7}}
  Set the priority of ticket 7 back to normal, and leave it closed.:
    tool: set_priority
    args: {id: 7, priority: normal}
