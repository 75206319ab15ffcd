actions:
  - action: set_instructions
    args: {text: "You keep a choir's expenses. Look things up, and never guess."}
  - action: create_table
    args:
      table: expenses
      columns:
        - {name: purpose, type: text, required: true}
        - {name: amount, type: decimal, required: true, minimum: 0}
  - action: set_tool
    args:
      name: add_expense
      description: Record an expense.
      parameters: {purpose: string, amount: number}
      sql: insert into expenses (purpose, amount) values (:purpose, :amount) returning id
  - action: set_tool
    args:
      name: list_expenses
      description: List the expenses, with their total.
      sql: select purpose, amount, sum(amount) over () as total from expenses order by id
agent:
  Add an expense of 41.35 for piano tuning.: {tool: add_expense, args: {purpose: piano tuning, amount: 41.35}}
  Add an expense of 16.42 for throat lozenges.: {tool: add_expense, args: {purpose: throat lozenges, amount: 16.42}}
  What is the total that we have spent so far?: {tool: list_expenses, args: {}}
