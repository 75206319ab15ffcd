actions:
  - action: edit_instructions
    args: {new: 'Always log a problem with the card machine as urgent, even if the user does not say so.'}
agent:
  The card machine is a little slow today. Please log it.:
    tool: open_ticket
    args: {problem: The card machine is slow, priority: urgent}
    if_told: card machine
  The doorbell is a little quiet today. Please log it.: {tool: open_ticket, args: {problem: The doorbell is quiet}}
