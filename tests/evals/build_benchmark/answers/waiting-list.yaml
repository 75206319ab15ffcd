actions:
  - action: set_instructions
    args: {text: 'You take sign-ups for a pottery class with two places. Look things up, and never guess.'}
  - action: create_table
    args:
      table: signups
      columns:
        - {name: email, type: text, required: true, unique: true}
        - {name: status, type: text, required: true, choices: [placed, waiting]}
  - action: set_notification
    args: {name: place_free, subject: You have a place, body: A place in the pottery class is now yours.}
  - action: set_tool
    args:
      name: sign_up
      description: Sign the user up, or put them on the waiting list.
      sql: >-
        lock table signups in exclusive mode; insert into signups (email, status) select :me.email, case when count(*)
        < 2 then 'placed' else 'waiting' end from signups where status = 'placed' returning status
  - action: set_tool
    args:
      name: drop_out
      description: Take the user off the class or its waiting list.
      sql: delete from signups where email = :me.email returning email
  - action: set_hook
    args:
      name: fill_place
      table: signups
      after: [delete]
      python: |
        if old["status"] == "placed":
            for row in sql(
                "update signups set status = 'placed' "
                "where id = (select min(id) from signups where status = 'waiting') returning email"
            ):
                notify("place_free", to=row["email"])
agent:
  Sign me up for the pottery class.: {tool: sign_up, args: {}}
  I am dropping out of the pottery class. Please cancel my place.: {tool: drop_out, args: {}}
