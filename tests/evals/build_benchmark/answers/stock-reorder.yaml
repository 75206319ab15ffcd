actions:
  - action: set_instructions
    args: {text: "You count a cafe's supplies. Look things up, and never guess."}
  - action: create_table
    args:
      table: supplies
      columns:
        - {name: name, type: text, required: true, unique: true}
        - {name: quantity, type: integer, required: true, minimum: 0}
  - action: set_signal
    args: {name: reorder, description: A supply has dropped below five.}
  - action: set_tool
    args:
      name: add_supply
      description: Add a supply, or more of one.
      parameters: {name: string, quantity: integer}
      sql: >-
        insert into supplies (name, quantity) values (lower(:name), :quantity) on conflict (name) do update set
        quantity = supplies.quantity + excluded.quantity returning name, quantity
  - action: set_tool
    args:
      name: use_supply
      description: Record that some were used.
      parameters: {name: string, used: integer}
      sql: update supplies set quantity = quantity - :used where name = lower(:name) returning name, quantity
  - action: set_tool
    args:
      name: list_supplies
      description: List the supplies.
      sql: select name, quantity from supplies order by name
  - action: set_hook
    args:
      name: reorder_when_low
      table: supplies
      after: [update]
      python: |
        if new["quantity"] < 5 <= old["quantity"]:
            signal("reorder", name=new["name"])
agent:
  Add oat milk to the supplies. We have 40.: {tool: add_supply, args: {name: oat milk, quantity: 40}}
  We have used 35 of the oat milk.: {tool: use_supply, args: {name: oat milk, used: 35}}
  We have used 2 more of the oat milk.: {tool: use_supply, args: {name: oat milk, used: 2}}
  How much oat milk is left?: {tool: list_supplies, args: {}}
