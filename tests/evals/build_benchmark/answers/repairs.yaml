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
  - action: set_tool
    args:
      name: report_repair
      description: Record something that is broken.
      parameters: {problem: string, place: string}
      sql: insert into repairs (problem, place) values (:problem, :place) returning id
  - action: set_tool
    args:
      name: mark_fixed
      description: Mark a repair as fixed.
      parameters: {id: integer}
      sql: update repairs set status = 'fixed' where id = :id returning id, status
  - action: set_tool
    args:
      name: open_repairs
      description: List the open repairs.
      sql: select id, problem, place from repairs where status = 'open' order by id
agent:
  'Log a repair: the skylight leaks in flat 4.':
    tool: report_repair
    args: {problem: The skylight leaks, place: flat 4}
  'Log a repair: the intercom buzzes in the lobby.':
    tool: report_repair
    args: {problem: The intercom buzzes, place: lobby}
  The skylight in flat 4 is done. Mark it fixed.: {tool: mark_fixed, args: {id: 1}}
  Which repairs are still open? Name only those.: {tool: open_repairs, args: {}}
