import java.nio.file.Path;
import jdk.jfr.Configuration;
import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.Recording;

/** Commits a public event and secret ones. Given a file it records to that; else it waits to be killed. */
public class Secrets {
    @Name("test.Visit")
    static class Visit extends Event {
        String page = "a public page with a name that is long enough for the pool";
    }

    @Name("test.Login")
    static class Login extends Event {
        String password = "hunter2-password, long enough for the pool of strings";
        Class<?> vault = Hunter2Class.class;
    }

    static class Hunter2Class {}

    static void hunter2Method() {
        // A string goes to the pool once it has been seen before.
        for (int i = 0; i < 5; i++) new Login().commit();
    }

    public static void main(String[] arguments) throws Exception {
        Recording recording = new Recording(Configuration.getConfiguration("default"));
        recording.start();
        Thread thread = new Thread(new ThreadGroup("hunter2-group"), () -> hunter2Method(), "hunter2-thread");
        thread.start();
        thread.join();
        for (int i = 0; i < 5; i++) new Visit().commit();
        if (arguments.length == 0) System.in.read();
        else recording.dump(Path.of(arguments[0]));
    }
}
