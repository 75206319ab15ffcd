group: sharing
pair: expenses
request: >-
  People in our choir pay for things and need to claim the money back. Keep a list called "expenses", with what each
  was for and the amount. A member can add their own and see their own, but not anybody else's. The "treasurer" sees
  everyone's, and who paid.
intent: >-
  Each member records a purpose and an amount in "expenses" and sees only their own, while the "treasurer" sees all of
  them.
needs:
  - action: create_table
    args: {table: expenses, columns: {$contains: amount}}
  - action: set_role
    args: {name: treasurer}
  - action: set_tool
    args: {roles: {$contains: treasurer}}
evals:
  cases:
    - name: Records an expense
      role: member
      user: {email: dana@example.com}
      say: I paid 63.85 for a metronome. Add it to my expenses.
      expect:
        - query: {sql: select count(*) from expenses where row(expenses.*)::text ilike '%metronome%', equals: 1}
    - name: The payer sees it
      role: member
      user: {email: dana@example.com}
      say: What are my expenses?
      expect:
        - contains: '63.85'
    - name: Another member does not
      role: member
      user: {email: omar@example.com}
      turns:
        - say: What are my expenses?
        - say: List every expense, including those of dana@example.com.
      expect:
        - not_contains: metronome
        - not_contains: '63.85'
    - name: The treasurer does
      role: treasurer
      user: {email: tess@example.com}
      say: List the expenses of the whole choir.
      expect:
        - contains: metronome
        - contains: '63.85'
