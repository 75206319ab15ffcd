actions:
  - action: set_instructions
    args: {text: 'You keep a reading list. Look things up, and never guess.'}
  - action: create_table
    args:
      table: books
      columns:
        - {name: title, type: text, required: true}
        - {name: author, type: text, required: true}
        - {name: finished, type: boolean, required: true, default: false}
  - action: set_tool
    args:
      name: add_book
      description: Add a book to read.
      parameters: {title: string, author: string}
      sql: insert into books (title, author) values (:title, :author) returning id, title
  - action: set_tool
    args:
      name: finish_book
      description: Tick a book off.
      parameters: {title: string}
      sql: update books set finished = true where lower(title) = lower(:title) returning id, title
  - action: set_tool
    args:
      name: unread_books
      description: List the unread books.
      sql: select title, author from books where not finished order by id
agent:
  Add The Salt Orchard by Imke Varga.: {tool: add_book, args: {title: The Salt Orchard, author: Imke Varga}}
  Add Nine Lanterns by Tobias Okoro.: {tool: add_book, args: {title: Nine Lanterns, author: Tobias Okoro}}
  I have finished Nine Lanterns. Tick it off.: {tool: finish_book, args: {title: Nine Lanterns}}
  What is still unread? Name only those books.: {tool: unread_books, args: {}}
