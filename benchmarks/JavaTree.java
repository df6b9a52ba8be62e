import com.sun.source.util.JavacTask;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.List;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/**
 * Prints javac's syntax tree of each Java source on stdin, for formatting_only.py.
 *
 * <p>A request is a 4-byte big-endian length, followed by that many bytes of UTF-8 source.
 * A response is a line with the tree's length in bytes, followed by the tree.
 */
public class JavaTree {
    private static final JavaCompiler COMPILER = ToolProvider.getSystemJavaCompiler();
    private static final JavaFileManager FILE_MANAGER = COMPILER.getStandardFileManager(null, null, null);

    public static void main(String[] args) throws IOException {
        var input = new DataInputStream(System.in);
        try {
            while (true) {
                var source = new String(input.readNBytes(input.readInt()), StandardCharsets.UTF_8);
                var treeBytes = formatSyntaxTree(source).getBytes(StandardCharsets.UTF_8);
                System.out.println(treeBytes.length);
                System.out.write(treeBytes);
                System.out.flush();
            }
        } catch (EOFException endOfInput) {
            // The caller closed stdin, so there are no more requests.
        }
    }

    /** Returns the package, imports and types of {@code source}, as javac prints them. */
    private static String formatSyntaxTree(String source) throws IOException {
        var sourceFile = new SimpleJavaFileObject(URI.create("string:///A.java"), JavaFileObject.Kind.SOURCE) {
            @Override
            public CharSequence getCharContent(boolean ignoreEncodingErrors) {
                return source;
            }
        };
        var task = (JavacTask) COMPILER.getTask(null, FILE_MANAGER, null, null, null, List.of(sourceFile));
        var compilationUnit = task.parse().iterator().next();
        return "" + compilationUnit.getPackage() + compilationUnit.getImports() + compilationUnit.getTypeDecls();
    }
}
