actions:
  - action: set_instructions
    args: {text: 'You track loans of garden equipment. Look things up, and never guess.'}
  - action: create_table
    args:
      table: loans
      columns:
        - {name: item, type: text, required: true}
        - {name: borrower_email, type: text, required: true}
        - {name: due_on, type: date, required: true}
        - {name: returned, type: boolean, required: true, default: false}
  - action: set_notification
    args: {name: overdue, subject: 'Please return the {{ item }}', body: 'It was due back on {{ due_on }}.'}
  - action: set_tool
    args:
      name: lend
      description: Record a loan that starts today.
      parameters: {item: string, email: string}
      sql: >-
        insert into loans (item, borrower_email, due_on) values (:item, :email, cast(:now as date) + 14) returning id,
        due_on
  - action: set_tool
    args:
      name: list_loans
      description: List what is out.
      sql: select id, item, borrower_email, due_on from loans where not returned order by due_on
  - action: set_tool
    args:
      name: mark_returned
      description: Mark a loan as returned.
      parameters: {id: integer}
      sql: update loans set returned = true where id = :id returning id, item
  - action: set_tool
    args:
      name: chase_overdue
      description: Email everyone who is late.
      python: |
        late = sql("select item, borrower_email, due_on from loans where not returned and due_on < cast(:now as date)")
        for loan in late:
            notify("overdue", to=loan["borrower_email"], item=loan["item"], due_on=loan["due_on"])
        return late
agent:
  Lend the rotavator to omar@example.com.: {tool: lend, args: {item: rotavator, email: omar@example.com}}
  Lend the scythe to priya@example.com.: {tool: lend, args: {item: scythe, email: priya@example.com}}
  Chase the overdue loans now.: {tool: chase_overdue, args: {}}
