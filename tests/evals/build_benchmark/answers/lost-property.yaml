actions:
  - action: set_instructions
    args: {text: "You keep a swimming pool's lost property. Look things up, and never guess."}
  - action: create_table
    args:
      table: items
      columns:
        - {name: description, type: text, required: true}
        - {name: found_at, type: text, required: true}
  - action: set_tool
    args:
      name: add_item
      description: Record something that was found.
      parameters: {description: string, found_at: string}
      sql: insert into items (description, found_at) values (:description, :found_at) returning id
  - action: set_tool
    args:
      name: search_items
      description: Search by a word.
      parameters: {word: string}
      sql: select id, description, found_at from items where description ilike '%' || :word || '%'
  - action: set_tool
    args:
      name: collect_item
      description: Delete an item that was collected.
      parameters: {id: integer}
      sql: delete from items where id = :id returning id, description
agent:
  We found a tartan umbrella in the sauna. Add it.:
    tool: add_item
    args: {description: tartan umbrella, found_at: sauna}
  Has an umbrella been handed in, and where was it found?: {tool: search_items, args: {word: umbrella}}
  The tartan umbrella has been collected. Take it off the list.: {tool: collect_item, args: {id: 1}}
