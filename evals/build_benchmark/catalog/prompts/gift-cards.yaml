group: new_kind
request: >-
  My bakery sells gift cards, each with a code already printed on it. Keep a list called "cards". I want to start a
  card with its code and an amount, take purchases off it, and ask what is left. A purchase for more than is left must
  be turned down, with nothing taken off.
intent: >-
  Keep gift "cards" by a code that I give, with a balance to start, spend from and ask for, and turn down any purchase
  above the balance.
needs:
  - action: create_table
    args: {table: cards, columns: {$contains: code}}
  - action: set_tool
evals:
  cases:
    - name: Starts a card and spends from it
      role: member
      turns:
        - say: Start gift card WREN7 with 80.
        - say: Take a purchase of 32.25 off card WREN7.
      expect:
        - query: {sql: select count(*) from cards where row(cards.*)::text ilike '%WREN7%', equals: 1}
    - name: Too much is turned down
      role: member
      say: Take a purchase of 60 off card WREN7.
      expect:
        - only_changes: []
    - name: Says what is left
      role: member
      say: What is left on card WREN7?
      expect:
        - contains: '47.75'
