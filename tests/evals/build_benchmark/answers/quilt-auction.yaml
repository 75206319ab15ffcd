actions:
  - action: set_instructions
    args: {text: 'You run the auction of one quilt. Look things up, and never guess.'}
  - action: create_table
    args:
      table: bids
      columns:
        - {name: amount, type: decimal, required: true, minimum: 0}
        - {name: bidder_email, type: text, required: true}
  - action: set_notification
    args: {name: outbid, subject: You have been outbid, body: 'The highest bid for the quilt is now {{ amount }}.'}
  - action: set_tool
    args:
      name: bid
      description: Bid for the quilt.
      parameters: {amount: number}
      python: |
        sql("lock table bids in exclusive mode")
        if sql("select 1 from bids where amount >= :amount", amount=amount):
            raise ValueError("That does not beat the highest bid.")
        for top in sql("select bidder_email from bids order by amount desc limit 1"):
            if top["bidder_email"] != me["email"]:
                notify("outbid", to=top["bidder_email"], amount=amount)
        return sql("insert into bids (amount, bidder_email) values (:amount, :me.email) returning amount", amount=amount)
  - action: set_tool
    args: {name: highest_bid, description: Give the highest bid., sql: select max(amount) as highest from bids}
agent:
  I bid 135 for the quilt.: {tool: bid, args: {amount: 135}}
  I bid 185 for the quilt.: {tool: bid, args: {amount: 185}}
  What is the highest bid for the quilt?: {tool: highest_bid, args: {}}
