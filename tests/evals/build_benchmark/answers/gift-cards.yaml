actions:
  - action: set_instructions
    args: {text: "You keep the balances of a bakery's gift cards. Look things up, and never guess."}
  - action: create_table
    args:
      table: cards
      columns:
        - {name: code, type: text, required: true, unique: true}
        - {name: balance, type: decimal, required: true, minimum: 0}
  - action: set_tool
    args:
      name: start_card
      description: Start a gift card.
      parameters: {code: string, amount: number}
      sql: insert into cards (code, balance) values (:code, :amount) returning code, balance
  - action: set_tool
    args:
      name: spend
      description: Take a purchase off a card. It is refused if too little is left.
      parameters: {code: string, amount: {type: number, minimum: 0}}
      sql: update cards set balance = balance - :amount where code = :code returning code, balance
  - action: set_tool
    args:
      name: get_balance
      description: Say what is left on a card.
      parameters: {code: string}
      sql: select code, balance from cards where code = :code
agent:
  Start gift card WREN7 with 80.: {tool: start_card, args: {code: WREN7, amount: 80}}
  Take a purchase of 32.25 off card WREN7.: {tool: spend, args: {code: WREN7, amount: 32.25}}
  Take a purchase of 60 off card WREN7.: {tool: spend, args: {code: WREN7, amount: 60}}
  What is left on card WREN7?: {tool: get_balance, args: {code: WREN7}}
