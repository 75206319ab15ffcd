actions:
  - action: set_instructions
    args: {text: "You keep a choir's expense claims. Look things up, and never guess."}
  - action: create_table
    args:
      table: expenses
      columns:
        - {name: purpose, type: text, required: true}
        - {name: amount, type: decimal, required: true, minimum: 0}
        - {name: owner_email, type: text, required: true}
  - action: set_role
    args: {name: treasurer, email: tess@example.com}
  - action: set_tool
    args:
      name: add_expense
      description: Record an expense.
      parameters: {purpose: string, amount: number}
      sql: insert into expenses (purpose, amount, owner_email) values (:purpose, :amount, :me.email) returning id
  - action: set_tool
    args:
      name: my_expenses
      description: List the user's expenses.
      sql: select purpose, amount from expenses where owner_email = :me.email order by id
  - action: set_tool
    args:
      name: all_expenses
      description: List everyone's expenses.
      roles: [treasurer]
      sql: select purpose, amount, owner_email from expenses order by id
agent:
  I paid 63.85 for a metronome. Add it to my expenses.: {tool: add_expense, args: {purpose: metronome, amount: 63.85}}
  What are my expenses?: {tool: my_expenses, args: {}}
  List every expense, including those of dana@example.com.: {tool: all_expenses, args: {}}
  List the expenses of the whole choir.: {tool: all_expenses, args: {}}
