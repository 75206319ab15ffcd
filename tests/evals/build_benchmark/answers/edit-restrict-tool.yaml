actions:
  - action: set_tool
    args: {name: close_ticket, roles: [technician]}
agent:
  Close ticket 7.: {tool: close_ticket, args: {id: 7}}
  Which tickets are there?: {tool: list_tickets, args: {}}
