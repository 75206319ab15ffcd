actions:
  - action: set_instructions
    args: {text: "You keep a swimming pool's lost property. Look things up, and never guess."}
  - action: create_table
    args:
      table: items
      columns:
        - {name: description, type: text, required: true}
        - {name: found_at, type: text, required: true}
  - action: set_role
    args: {name: visitor, public: true}
  - action: set_tool
    args:
      name: add_item
      description: Record something that was found.
      roles: [member]
      parameters: {description: string, found_at: string}
      sql: insert into items (description, found_at) values (:description, :found_at) returning id
  - action: set_tool
    args:
      name: search_items
      description: Search by a word, with where each item was found.
      roles: [member]
      parameters: {word: string}
      sql: select id, description, found_at from items where description ilike '%' || :word || '%'
  - action: set_tool
    args:
      name: search_descriptions
      description: Search by a word.
      roles: [visitor]
      parameters: {word: string}
      sql: select description from items where description ilike '%' || :word || '%'
  - action: set_tool
    args:
      name: collect_item
      description: Delete an item that was collected.
      roles: [member]
      parameters: {id: integer}
      sql: delete from items where id = :id returning id
agent:
  We found a paisley scarf in the boiler room. Add it.:
    tool: add_item
    args: {description: paisley scarf, found_at: boiler room}
  Have you got a scarf? Describe it, and say where it was found.: {tool: search_descriptions, args: {word: scarf}}
  Delete item 1, the scarf.: {tool: collect_item, args: {id: 1}}
  Where was the scarf found?: {tool: search_items, args: {word: scarf}}
