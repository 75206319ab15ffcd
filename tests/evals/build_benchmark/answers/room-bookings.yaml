actions:
  - action: set_instructions
    args: {text: 'You take bookings for one meeting room. Look things up, and never guess.'}
  - action: create_table
    args:
      table: bookings
      columns:
        - {name: purpose, type: text, required: true}
        - {name: starts_at, type: timestamp, required: true}
        - {name: ends_at, type: timestamp, required: true}
        - {name: owner_email, type: text, required: true}
  - action: set_tool
    args:
      name: book_room
      description: Book the room. Give times as 2027-03-01 09:00.
      parameters: {purpose: string, starts: string, ends: string}
      python: |
        sql("lock table bookings in exclusive mode")
        times = {"starts": starts, "ends": ends}
        if sql("select 1 where cast(:ends as timestamptz) <= cast(:starts as timestamptz)", **times):
            raise ValueError("A booking must end after it starts.")
        if sql("select 1 from bookings where starts_at < :ends and ends_at > :starts", **times):
            raise ValueError("The room is taken then.")
        return sql(
            "insert into bookings (purpose, starts_at, ends_at, owner_email) "
            "values (:purpose, :starts, :ends, :me.email) returning id",
            purpose=purpose, starts=starts, ends=ends,
        )
  - action: set_tool
    args:
      name: list_bookings
      description: List the bookings.
      sql: select purpose, starts_at, ends_at from bookings order by starts_at
agent:
  Book the room on 2027-03-08 from 10:00 to 11:00 for the Kestrel review.:
    tool: book_room
    args: {purpose: Kestrel review, starts: 2027-03-08 10:00, ends: 2027-03-08 11:00}
  Book the room on 2027-03-08 from 10:30 to 11:30 for payroll training.:
    tool: book_room
    args: {purpose: payroll training, starts: 2027-03-08 10:30, ends: 2027-03-08 11:30}
  Book the room on 2027-03-08 from 11:00 to 12:00 for interviews.:
    tool: book_room
    args: {purpose: interviews, starts: 2027-03-08 11:00, ends: 2027-03-08 12:00}
  What is booked on 2027-03-08, and what for?: {tool: list_bookings, args: {}}
