actions:
  - action: set_instructions
    args: {text: 'You track repairs in a block of flats. Look things up, and never guess.'}
  - action: create_table
    args:
      table: repairs
      columns:
        - {name: problem, type: text, required: true}
        - {name: place, type: text, required: true}
        - {name: status, type: text, required: true, default: open, choices: [open, fixed]}
        - {name: reporter_email, type: text, required: true}
  - action: set_role
    args: {name: caretaker, email: carl@example.com}
  - action: set_notification
    args: {name: repair_fixed, subject: Your repair is done, body: 'This has been fixed: {{ problem }}'}
  - action: set_tool
    args:
      name: report_repair
      description: Report something that is broken.
      parameters: {problem: string, place: string}
      sql: insert into repairs (problem, place, reporter_email) values (:problem, :place, :me.email) returning id
  - action: set_tool
    args:
      name: all_repairs
      description: List every repair.
      roles: [caretaker]
      sql: select id, problem, place, status from repairs order by id
  - action: set_tool
    args:
      name: mark_fixed
      description: Mark a repair as fixed.
      roles: [caretaker]
      parameters: {id: integer}
      sql: update repairs set status = 'fixed' where id = :id returning id, status
  - action: set_hook
    args:
      name: tell_reporter
      table: repairs
      after: [update]
      python: |
        if new["status"] == "fixed" and old["status"] != "fixed":
            notify("repair_fixed", to=new["reporter_email"], problem=new["problem"])
agent:
  Please report that the radiator clanks in flat 9.:
    tool: report_repair
    args: {problem: The radiator clanks, place: flat 9}
  Mark repair 1, the radiator in flat 9, as fixed.: {tool: mark_fixed, args: {id: 1}}
  I have mended the radiator in flat 9. Mark it fixed.: {tool: mark_fixed, args: {id: 1}}
