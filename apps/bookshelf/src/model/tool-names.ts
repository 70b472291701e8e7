/** Every tool's name. Clients keep permissions by name, so none may change. */
export const TOOL = {
  listShelves: 'bookshelf_list_shelves',
  createShelf: 'bookshelf_create_shelf',
  updateShelf: 'bookshelf_update_shelf',
  deleteShelf: 'bookshelf_delete_shelf',
  listBooks: 'bookshelf_list_books',
  searchBooks: 'bookshelf_search_books',
  getBook: 'bookshelf_get_book',
  createBook: 'bookshelf_create_book',
  updateBook: 'bookshelf_update_book',
  deleteBook: 'bookshelf_delete_book',
  restore: 'bookshelf_restore',
  addNote: 'bookshelf_add_note',
  updateNote: 'bookshelf_update_note',
  deleteNote: 'bookshelf_delete_note',
  getPrivateNote: 'bookshelf_get_private_note',
  getStats: 'bookshelf_get_stats',
} as const;
